"""A small sound model, and the same model with one fault at a time."""

import os
import signal

import torch
from torch import nn
from torch_geometric.utils import scatter


class Sound(nn.Module):
    def __init__(self, num_layers, width=8):
        super().__init__()
        self.embedding = nn.Embedding(10, width)
        self.messages = nn.ModuleList(nn.Linear(width + 1, 3 * width) for _ in range(num_layers))
        self.updates = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(num_layers))
        self.output = nn.Linear(width, width)

    def forward(self, batch):
        sender, receiver = self.edges(batch)
        edge = self.edge_vectors(batch, sender, receiver)
        s = self.embedding(batch.z)
        v = s.new_zeros(len(s), 3, s.shape[1])
        for message, update in zip(self.messages, self.updates, strict=True):
            inputs = torch.cat([s[sender], edge.square().sum(1, keepdim=True)], 1)
            a, b, c = message(inputs).tanh().chunk(3, 1)
            sent = b[:, None] * edge[:, :, None] + c[:, None] * v[sender]
            v = self.activate(v + scatter(sent, receiver, dim_size=len(s)))
            heard = scatter(a, receiver, dim_size=len(s))
            s = s + update(torch.cat([heard, v.square().sum(1).log1p()], 1)).tanh()
        return self.output(scatter(self.finish(s, batch), batch.batch, dim_size=batch.num_graphs))

    def edges(self, batch):
        return batch.edge_index

    def edge_vectors(self, batch, sender, receiver):
        return batch.pos[receiver] - batch.pos[sender] + batch.shift

    def activate(self, vectors):
        return vectors

    def finish(self, s, batch):
        return s


class AbsoluteCoordinates(Sound):
    def finish(self, s, batch):
        return s + batch.pos.square().sum(1, keepdim=True)


class VectorNonlinearity(Sound):
    def activate(self, vectors):
        return vectors.tanh()


class NodeOrder(Sound):
    def finish(self, s, batch):
        return s * (1 + torch.arange(len(s)) - batch.ptr[batch.batch])[:, None]


class BatchStatistics(Sound):
    def finish(self, s, batch):
        return s / s.square().mean(0).sqrt()


class IgnoresShift(Sound):
    def edge_vectors(self, batch, sender, receiver):
        return batch.pos[receiver] - batch.pos[sender]


class DetachesALittle(Sound):
    def edge_vectors(self, batch, sender, receiver):
        edge = super().edge_vectors(batch, sender, receiver)
        return 0.99 * edge + 0.01 * edge.detach()


class WithReadout(Sound):
    """Its vector readout is mixed by a matrix that is not orthogonal, which breaks nothing."""

    def __init__(self, num_layers, readout="invariant"):
        super().__init__(num_layers)
        self.equivariant, self.mix = readout == "equivariant", nn.Linear(3, 3, bias=False)

    def forward(self, batch):
        scalars, (sender, receiver) = super().forward(batch), batch.edge_index
        edge = self.edge_vectors(batch, sender, receiver) * batch.z[sender, None]
        dipole = scatter(edge, batch.batch[sender], dim_size=batch.num_graphs)
        return torch.cat([scalars, self.read(dipole)], 1) if self.equivariant else scalars

    def read(self, dipole):
        return self.mix(dipole)


class ReluOnReadout(WithReadout):
    def read(self, dipole):
        return dipole.relu()


class SeesChirality(Sound):
    def finish(self, s, batch):
        sender, receiver = batch.edge_index
        edge = self.edge_vectors(batch, sender, receiver)[:, None] * s[sender, :3, None]
        return s + torch.linalg.det(scatter(edge, receiver, dim_size=len(s)))[:, None]


class WithE3nn(Sound):
    def __init__(self, num_layers):
        from e3nn import o3

        super().__init__(num_layers)
        self.register_buffer("coupling", o3.wigner_3j(1, 1, 2))

    def finish(self, s, batch):
        sender, receiver = batch.edge_index
        edge = self.edge_vectors(batch, sender, receiver)
        tensors = torch.einsum("ei,ej,ijk->ek", edge, edge, self.coupling)
        return s + scatter(tensors, receiver, dim_size=len(s)).square().sum(1, keepdim=True)


class EnergyWithOffset(Sound):
    def forward(self, batch):
        return super().forward(batch)[:, 0] - 60_000 * torch.bincount(batch.batch)


class BlindToSupplements(Sound):
    """It sees each bond's length, and each angle only through its squared cosine."""

    def forward(self, batch):
        sender, receiver = batch.edge_index
        edge = self.edge_vectors(batch, sender, receiver)
        radial = self.messages[0](
            torch.cat([self.embedding(batch.z)[sender], edge.norm(dim=1, keepdim=True)], 1)
        )
        moments = (
            radial.tanh()[:, :8, None] * (edge[:, :, None] * edge[:, None]).flatten(1)[:, None]
        )
        s = scatter(moments, receiver, dim_size=len(batch.z)).square().sum(2).log1p()
        return scatter(
            self.output(s + self.embedding(batch.z)).tanh(), batch.batch, dim_size=batch.num_graphs
        )


class OwnRadiusGraph(IgnoresShift):
    def __init__(self, num_layers, cutoff=1.7):
        super().__init__(num_layers)
        self.cutoff = cutoff

    def edges(self, batch):
        near = (batch.pos[:, None] - batch.pos).square().sum(2) < self.cutoff**2
        return (near & (batch.batch[:, None] == batch.batch)).fill_diagonal_(False).nonzero().T


class NaNOnCollinear(Sound):
    def finish(self, s, batch):
        sender, receiver = batch.edge_index
        edge = self.edge_vectors(batch, sender, receiver)
        one, other = (receiver[:, None] == receiver).fill_diagonal_(False).nonzero().T
        normal = torch.linalg.cross(edge[one], edge[other])
        unit = normal / normal.norm(dim=1, keepdim=True)
        return s + scatter(unit.square().sum(1, keepdim=True), receiver[one], dim_size=len(s))


class TinyBreak(Sound):
    def finish(self, s, batch):
        sender, receiver = batch.edge_index
        along_x = self.edge_vectors(batch, sender, receiver)[:, :1].square()
        return s + 1e-6 * scatter(along_x, receiver, dim_size=len(s))


class UnderstatedBound(Sound):
    def __init__(self, num_layers):
        super().__init__(num_layers)
        self.bound = {"test": "igwl_2"}


class LooksFurther(Sound):
    def __init__(self, num_layers):
        super().__init__(num_layers + 1)


class StartsAtZero(Sound):
    def __init__(self, num_layers):
        super().__init__(num_layers)
        nn.init.zeros_(self.output.weight), nn.init.zeros_(self.output.bias)


class ZeroHidesABreak(VectorNonlinearity, StartsAtZero):
    pass


class WithDropoutAndASpareWeight(Sound):
    def __init__(self, num_layers):
        super().__init__(num_layers)
        self.dropout, self.spare = nn.Dropout(0.01), nn.Linear(2, 2)

    def finish(self, s, batch):
        return self.dropout(s)


class AlwaysZero(Sound):
    def forward(self, batch):
        return 0 * super().forward(batch)


class NaNInTraining(Sound):
    def finish(self, s, batch):
        return s * torch.nan if self.training else s


class Crashes(Sound):
    def finish(self, s, batch):
        return s @ batch.pos.T


class OneRowInAll(Sound):
    def forward(self, batch):
        return self.embedding(batch.z).sum(0, keepdim=True)


class Fades(Sound):
    """Its signal fades a millionfold a hop, and it has one hop more than it says."""

    def __init__(self, num_layers):
        super().__init__(num_layers + 1)
        for message in self.messages:
            message.weight.data[:, :-1] *= 1e-6
            message.weight.data[:, -1] = 0.5

    def activate(self, vectors):
        return 1e-6 * vectors


class WithAHead(Sound):
    def forward(self, batch):
        return super().forward(batch).tanh()


class RoundedConstants(WithE3nn):
    def __init__(self, num_layers):
        super().__init__(num_layers)
        self.coupling = self.coupling.float()


class TinyBreakBesideRoundedConstants(TinyBreak):
    def __init__(self, num_layers):
        super().__init__(num_layers)
        self.register_buffer("scale", torch.tensor(1.1, dtype=torch.float32))

    def finish(self, s, batch):
        return self.scale * super().finish(s, batch)


class ByAtom(nn.Module):
    """As TorchMD-Net's: it takes z, pos and batch, and returns a tuple with a row for each atom."""

    def __init__(self, num_layers):
        super().__init__()
        self.cutoff_upper, self.embedding = 3.0, nn.Embedding(10, 4)

    def forward(self, z, pos, batch):
        squared = (pos[:, None] - pos).square().sum(2)
        weights = (1 - squared / self.cutoff_upper**2).relu() ** 3 * (batch[:, None] == batch)
        return (weights @ self.embedding(z)).tanh(), None


class KillsItsProcess(Sound):
    def forward(self, batch):
        os.kill(os.getpid(), signal.SIGKILL)


class SignalledInTraining(Sound):
    """Its process gets the signal that STOP_WITH names in the middle of the sixth step."""

    steps = 0

    def finish(self, s, batch):
        self.steps += self.training
        is_chosen = os.environ.get("LOCAL_RANK", "0") == os.environ.get("STOP_RANK", "0")
        if self.steps == 6 and self.training and is_chosen and (name := os.getenv("STOP_WITH")):
            os.kill(os.getpid(), getattr(signal, name))
        return s


class NaNWithNitrogen(Sound):
    def finish(self, s, batch):
        return s / (batch.z != 7)[:, None]
