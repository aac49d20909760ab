"""Building blocks. One Keras layer is one TFLite operator, so that training can quantise after each."""
