#!/bin/sh
# Prints the orders of one day. Put your own export here.
set -eu
day=$1

echo "day,country,cents"
echo "$day,FR,1250"
echo "$day,FR,300"
echo "$day,DE,4100"
