"""The cause pipeline, from a record of ADC counts to a class."""
