"""Teaching an earlier model one camera, from a few masks or strokes, and keeping the rest."""
