"""The loader of recipes, and the tokenizers, selectors, weightings and learners that they name."""
