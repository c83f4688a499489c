"""Did a change help, and which change was it?"""

# With fewer paired tasks than this, the verdict is always `inconclusive`.
FEWEST_TASKS = 4
