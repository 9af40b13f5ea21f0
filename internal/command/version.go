package command

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is a variable because the linker's -X can set nothing else.
var version string

// programVersion is the one given to the linker, or else the one that Go recorded.
func programVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func versionCommand(p Program) command {
	return command{
		name:    "version",
		summary: "Print the version",
		help:    "Print the program's version, and the Go version and platform that it was built for.",
		define: func(*flag.FlagSet) runner {
			return func(_ context.Context, streams Streams, _ []string) error {
				_, err := fmt.Fprintf(streams.Out, "%s %s (%s, %s/%s)\n", p.Name, programVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
				return err
			}
		},
	}
}
