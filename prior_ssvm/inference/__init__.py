"""From examples to predictions: decoding, confidences and explanations."""
