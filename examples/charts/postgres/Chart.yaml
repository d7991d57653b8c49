apiVersion: v2
name: postgres
description: A PostgreSQL server that makes up its own password
version: 1.0.0
