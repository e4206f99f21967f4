"""What the fleet and its workloads look like at one moment."""
