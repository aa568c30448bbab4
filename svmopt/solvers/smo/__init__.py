"""SMO: sweeps of pair steps over working sets, and an exact polish.

The driver repeats three things.

1. A sweep leaves out rows that sit firmly at a bound. It takes working sets of the worst violators,
   runs second-order SMO on each one's dense block, and updates the gradient with one blocked kernel
   product. Rows that move often are cached. A row's gradient is kept as closely as its distance
   from the margin needs: in float64, in float32, or not at all. Repeated rows share a multiplier.
2. The polish solves the KKT system on the free multipliers, fixing any that meets a bound.
   Thousands of them get conjugate gradients, with a Nyström preconditioner, on the sweeps' cache.
3. The gap is estimated from the running gradient. Once that passes, the checker measures it afresh.

A hard margin is solved as the nearest points of the two class hulls, which is always bounded. A
hard tube is solved as it stands, and again a little narrower if rounding leaves a row outside.
Where none exists, α runs off along a witness, which `checks/tube.py` verifies.

A small problem costs less to solve than Python takes to set it up. So `stack.py` runs SMO and
Newton's steps on whole kernel matrices in one compiled loop: for many pairs of classes at once, or
for any other small problem with hinges as a stack of one. What does not pass is solved as above.
"""

__all__: list[str] = []
