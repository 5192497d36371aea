from dumpgraph.cli.main import main

main()
