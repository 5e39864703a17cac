# Further constructor arguments go in with a plus: +model.width=64
name: custom
target: ???  # my_net.py:MyNet, or package.module:MyNet
num_layers: 3
bound:  # null leaves the network's own `bound`, or else GWL under O3 at num_layers hops
  test: null
  hops: null
  group: null
  order: null
  message_order: null  # the highest tensor order that a node hands on; null is any
  cutoff: null  # Å, for a network that builds its own neighbour list
  local: null  # false for a global network, in which every atom hears every other
