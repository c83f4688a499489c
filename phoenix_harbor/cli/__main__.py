from phoenix_harbor.cli import main

main()
