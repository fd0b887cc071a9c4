from tvp_mcp.cli.main import main

main()
