from random import Random

import pytest

from islands_engine.assembly.machine.instructions import MAX_INSTRUCTIONS, is_instruction
from islands_engine.assembly.machine.listing import listing, parse
from islands_engine.errors import InputError
from tests.engine.assembly.naive import random_lines


def test_listings_survive_print_and_parse():
    random = Random(0)
    for _ in range(1000):
        lines = random_lines(random)
        words = parse("\n".join(lines))
        assert listing(words) == "\n".join(f"{4 * at} : {line}" for at, line in enumerate(lines))
        assert parse(listing(words)).tolist() == words.tolist()
        assert all(map(is_instruction, words.tolist()))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("ADD R1,#46337", "ADD R1,#46337"),
        ("0:add,r1,#0xb501 (#46337) ; so", "ADD R1,#46337"),
        ("\t0x0 :\tAdd , R1 , # 0XB501(#46337)\r\n\r\n; more", "ADD R1,#46337"),
        ("STRB, R1, [ R0 ]", "STRB R1,[R0]"),
        ("ldr r0,[0x1F] (#31)", "LDR R0,[31]"),
        ("LDR R0,[#007]", "LDR R0,[7]"),
        ("BLT,[0]", "BLT [0]"),
        ("b[4]", "B [4]"),
        ("0 : end,", "END"),
    ],
)
def test_other_spellings(written, meant):
    assert listing(parse(written)) == f"0 : {meant}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("MOVE R0,#1", "unknown instruction 'MOVE'; the nearest is 'MOV'"),
        ("MOV R8,#1", "'R8' is not a register"),
        ("MOV R0,R10", "'R10' is not a register"),
        ("MOV R0,#65536", "65536 is not in 0..65535"),
        ("MOV R0,#-1", "-1 is not in 0..65535"),
        ("MOV R0,#1 2", "'1 2' is not a whole number"),
        ("MOV R0,#٣", "is not a whole number"),
        ("MOV R0,5", "MOV is written MOV R0,R1 or MOV R0,#5"),
        ("MOV R0,R1,R2", "MOV is written"),
        ("STR R0,R1", r"STR is written STR R0,\[R1\]"),
        ("B [R0]", r"B is written B \[8\]"),
        ("END R0", "END is written END alone"),
        ("8 : END", "address is 4, not 8"),
        ("MOV R0,#" + "9" * 5000, "not an instruction"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(line, cause):
    with pytest.raises(InputError, match=f"^line 4: .*{cause}"):
        parse(f"; a comment\nMOV R0,#1\n\n{line}")


def test_there_is_a_limit_to_its_length():
    assert len(parse("END\n" * MAX_INSTRUCTIONS)) == MAX_INSTRUCTIONS
    with pytest.raises(InputError, match="at most 16,383 instructions"):
        parse("END\n" * (MAX_INSTRUCTIONS + 1))
