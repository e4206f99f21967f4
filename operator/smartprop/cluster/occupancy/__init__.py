"""Which pods are on which nodes, for the rules that concern other pods."""
