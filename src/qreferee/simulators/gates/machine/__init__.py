"""An interpreter, compiled once, for the instructions that any circuit is assembled into.

All its memory is one run of vectors, each with a lane for each of a group of rows. A register is a
place in that run. A complex number takes two registers. An SU(2) matrix [[a, −b*], [b, a*]] takes
four, a and then b, so that they are also the state that it makes from |0⟩.

An adjoint is the derivative of the loss by a register. That of an SU(2) matrix U is its tangent:
three derivatives, by h in exp(−i·h·σ)·U for σ = X, Y and Z.
"""
