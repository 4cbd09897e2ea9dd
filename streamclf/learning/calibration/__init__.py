"""From scores to confidences and the review threshold, allowing for wrong and rare labels."""
