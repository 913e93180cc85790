#!/bin/sh
# Runs in the attempt's workspace. Exit 0 passes.
total=$(cat total.txt) || exit 1
[ "$total" = "$1" ] && exit 0
echo "total.txt says $total, but the orders add up to $1."
exit 1
