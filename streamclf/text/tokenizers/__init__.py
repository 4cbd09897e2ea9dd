"""Word tokenizers for Chinese and Tibetan."""
