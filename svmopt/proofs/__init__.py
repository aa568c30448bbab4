"""Proofs in exact arithmetic. The prover only searches; the verifier decides."""

__all__: list[str] = []
