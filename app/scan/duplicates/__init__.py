"""The frames that repeat each other, exactly or nearly, and those that leak into a test set.

The distance of two frames is the largest move of an atom once they are superimposed, or for
crystals the strain if that is larger. Aligning all pairs would take too long, so:

1. `spaces.py` makes each frame a point, such that close frames are close points.
2. `candidates.py` lists the pairs of close points. Where very many frames nearly coincide,
   `clusters.py` narrows those down.
3. `search.py` aligns the candidates, to find groups (`grouping.py`) or the nearest (`nearest.py`).
4. `repeats.py` asks the search the questions that a scan answers.
"""
