"""Safe or not, and the evidence for it. Any doubt is unsafe."""
