"""The trainer's child: pickled nodes and workloads in, a pickled table out."""

import os
import pickle
import signal
import sys

from smartprop.scheduling.learning.training import train

if __name__ == "__main__":
    os.nice(5)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Ends quietly if the operator has been killed.
    pickle.dump(train(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
