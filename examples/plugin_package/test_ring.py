from ring_plugin import Ring, Stencil

from hybridneat.plugins.checks import check_encoding, check_problem


def test_problem():
    check_problem(Ring())


def test_encoding():
    check_encoding(Stencil(Ring().substrate))
