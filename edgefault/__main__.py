from edgefault.cli import main

main()
