"""Compiled kernels. Each replaces one operation, and is tested against that operation.

Only this package imports numba. With ``NUMBA_DISABLE_JIT=1`` the trained methods run in plain
torch and the shortest paths in plain Python, so a debugger can step through everything.
"""
