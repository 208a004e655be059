"""A GTP engine that answers each genmove with the next of its arguments, and then passes."""

import sys
import time

replies = iter(sys.argv[1:])
print("a banner")
for line in sys.stdin:
    reply = next(replies, "pass") if line.startswith("genmove") else ""
    if reply == "hang":
        time.sleep(60)
    if reply == "die":
        sys.exit("out of memory")
    print("? no" if reply == "refuse" else f"= {reply}", end="\r\n\r\n", flush=True)
