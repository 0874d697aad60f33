"""Command groups in which `classifier` may be left out: `train DATA` is `train classifier DATA`."""

import click


class ClassifierByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["classifier", *args]
        return super().parse_args(ctx, args)
