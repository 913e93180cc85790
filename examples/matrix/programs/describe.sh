#!/bin/sh
uname -s > system.txt
