apiVersion: v2
name: cache
description: An in-memory key-value cache
version: 1.0.0
