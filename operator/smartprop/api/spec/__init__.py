"""The parts of a smart policy's spec."""
