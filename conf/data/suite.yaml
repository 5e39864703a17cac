family: suite
target: app.families.suite.catalogue.suite_pair
name: tensor_order_rotor_3_3_2  # `gwl suite FOLDER` writes all the pairs under their names
seed: 0
cutoff: null  # Å; scales the pair until this cutoff gives its edges
