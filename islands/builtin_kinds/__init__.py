"""The kinds of program that come with islands.

Their methods import what they use, so that `status` starts quickly and only one kind is compiled.
"""
