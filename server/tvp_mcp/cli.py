"""The command line's grammar. Nothing heavy is imported until a command runs."""

import argparse
import sys


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="tvp-mcp", description="Answer 3D questions about a photo.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, result: bool = True, photo: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--home", help="the data folder (TVP_HOME)")
        sub.add_argument("--model", help="relay, anthropic[:ID], openai[:ID] or local:HUB_ID (TVP_MODEL)")
        if result:
            sub.add_argument("--json", action="store_true", help="print the whole result as JSON")
            sub.add_argument("--picture", metavar="FILE", help="also save the result's picture here")
        if photo:
            sub.add_argument("image", help="the photo")
            sub.add_argument("--known", metavar="JSON", help="a reference length, focal length or depth file")
        return sub

    command("serve", "Run the MCP server on stdio.", result=False)
    command("ask", "Answer a question about a photo.", photo=True).add_argument("question")

    run = command("run", "Run a program on a photo.", photo=True)
    run.add_argument("program", help="a Python file, or - for standard input")
    run.add_argument("--objects", metavar="JSON", help="the program's objects")

    call = command("call", "Call one tool, or list the tools.")
    call.add_argument("tool", nargs="?")
    call.add_argument("arguments", nargs="*", metavar="NAME=VALUE", help="the photo, then arguments as text or JSON")

    relay = command("relay", "List the requests that wait for a model, show one, or reply to it.")
    relay.add_argument("request_id", nargs="?")
    relay.add_argument("text", nargs="?", help="the reply, or - for standard input")
    return root


def main() -> None:
    arguments = parser().parse_args()
    from tvp_mcp.commands import execute

    try:
        sys.exit(execute(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
