"""An interior-point method for linear problems with many rows.

It follows Ferris and Munson (2002), with Mehrotra's predictor and corrector. Eliminating each row's
variables leaves a system in (w, b) alone, which is a sum over blocks of rows. `barrier.py` holds
what is done to one block, as functions that change nothing, so the same ones run in threads and as
Dask tasks. An iteration on all rows brings back one d × d matrix for each chunk, whatever n is; a
sample is copied to the calling process. At the end each αᵢ is put on a bound if it is nearer to
that than its row is to the margin, and the checker judges that point.
"""

__all__: list[str] = []
