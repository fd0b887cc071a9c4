from tvp_mcp.cli import main

main()
