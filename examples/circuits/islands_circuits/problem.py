"""Cartesian genetic programming on a row of gates, most of which are not in use.

A program has three words for each gate (its type and two wires), and then a wire for each output.
The first wires are the inputs, and each gate drives the next one.
"""

import islands

GATES = (
    ("{} & {}", lambda a, b: a & b),
    ("{} | {}", lambda a, b: a | b),
    ("{} ^ {}", lambda a, b: a ^ b),
    ("1 ^ ({} & {})", lambda a, b: ~(a & b)),
    ("1 ^ ({} | {})", lambda a, b: ~(a | b)),
)


class CircuitProblem(islands.SimpleProblem):
    def __init__(self, data, settings):
        super().__init__(data, settings)
        # A wire is one integer with a bit for each row, so a gate does all the rows at once.
        self.inputs = [int(column, 2) for column in data.inputs.values()]
        self.wanted = [int(column, 2) for column in data.outputs.values()]
        self.rows = 2 ** len(next(iter(data.inputs.values()))) - 1
        wires = range(len(self.inputs), len(self.inputs) + self.max_size)
        # How many values each word can take. A gate sees only the wires before its own.
        self.choices = [count for wire in wires for count in (len(GATES), wire, wire)]
        self.choices += [wires.stop] * len(self.wanted)
        self.width = len(self.choices)
        self.facts = {"inputs": [*data.inputs], "outputs": [*data.outputs], "loss": "wrong bits"}

    def draw(self, random):
        return [random.randrange(count) for count in self.choices]

    def vary(self, mother, father, random):
        """Changes words until it has changed one that is in use. The others drift freely."""
        used = self.gates(mother)
        while True:
            place = random.randrange(self.width)
            mother[place] = random.randrange(self.choices[place])
            if place >= 3 * self.max_size or len(self.inputs) + place // 3 in used:
                return mother

    def loss(self, program):
        values = dict(enumerate(self.inputs))
        for wire, (gate, a, b) in self.gates(program).items():
            values[wire] = GATES[gate][1](values[a], values[b])
        pairs = zip(self.ends(program), self.wanted, strict=True)
        return sum(((values[wire] ^ wanted) & self.rows).bit_count() for wire, wanted in pairs)

    def size(self, program):
        return len(self.gates(program))

    def write(self, program):
        """As Python's statements. A gate's name is one that no column has."""
        names, lines = dict(enumerate(self.data.inputs)), []
        for number, (wire, (gate, a, b)) in enumerate(self.gates(program).items(), 1):
            names[wire] = f"g{number}"
            while names[wire] in self.data.inputs | self.data.outputs:
                names[wire] += "_"
            lines.append(f"{names[wire]} = {GATES[gate][0].format(names[a], names[b])}")
        ends = zip(self.data.outputs, self.ends(program), strict=True)
        return "\n".join([*lines, *(f"{name} = {names[wire]}" for name, wire in ends)])

    def ends(self, program):
        return program[3 * self.max_size :]

    def gates(self, program):
        """Those that an output depends on, in order, by their wires."""
        found, waiting = {}, self.ends(program)
        while waiting:
            if (wire := waiting.pop()) >= len(self.inputs) and wire not in found:
                start = 3 * (wire - len(self.inputs))
                found[wire] = program[start : start + 3]
                waiting += found[wire][1:]
        return dict(sorted(found.items()))
