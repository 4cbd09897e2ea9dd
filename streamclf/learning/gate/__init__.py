"""Whether a candidate model does harm, whose feedback is to blame, and how two models differ."""
