package command

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/usher/usher/internal/install/manifest"
)

// OwnFlags are a program's own flags. Every command that loads its handlers takes them. A nil *OwnFlags has none.
//
// Where a command has a flag of the same name, that flag gives way. So a flag that a
// later release adds cannot change what a program's arguments mean.
type OwnFlags struct {
	set *flag.FlagSet
	// given has each use as it was written, since a Value's String need not give that back.
	given []string
}

// NewOwnFlags returns an error for a name that is reserved.
func NewOwnFlags(set *flag.FlagSet) (_ *OwnFlags, err error) {
	set.VisitAll(func(f *flag.Flag) {
		if f.Name == "help" || strings.HasPrefix(f.Name, manifest.FlagPrefix) {
			err = fmt.Errorf("the flag --%s needs another name: help and %s* are reserved", f.Name, manifest.FlagPrefix)
		}
	})
	return &OwnFlags{set: set}, err
}

func loadsHandlers(builtIn *flag.FlagSet) bool { return builtIn.Lookup("policy") != nil }

// takenBy returns nil for a command that does not load the handlers.
func (o *OwnFlags) takenBy(builtIn *flag.FlagSet) *OwnFlags {
	if !loadsHandlers(builtIn) {
		return nil
	}
	return o
}

// beside returns the flags as a user types them. Setting one sets the flag that it stands for.
func (o *OwnFlags) beside(builtIn *flag.FlagSet) *flag.FlagSet {
	all := flag.NewFlagSet(builtIn.Name(), flag.ContinueOnError)
	all.SetOutput(io.Discard)
	forward := func(name string, f *flag.Flag, set func(string) error) {
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
			all.BoolFunc(name, f.Usage, set)
		} else {
			all.Func(name, f.Usage, set)
		}
	}
	builtIn.VisitAll(func(f *flag.Flag) {
		forward(o.nameOfBuiltIn(f.Name), f, func(value string) error { return builtIn.Set(f.Name, value) })
	})
	o.visit(func(f *flag.Flag) {
		forward(f.Name, f, func(value string) error {
			o.given = append(o.given, "--"+f.Name+"="+value)
			return o.set.Set(f.Name, value)
		})
	})
	return all
}

func (o *OwnFlags) nameOfBuiltIn(name string) string {
	if o != nil && o.set.Lookup(name) != nil {
		return manifest.FlagPrefix + name
	}
	return name
}

func (o *OwnFlags) visit(each func(*flag.Flag)) {
	if o != nil {
		o.set.VisitAll(each)
	}
}

// passTo puts the flags into the Deployment. It notes those that a script may have meant for the command.
func (o *OwnFlags) passTo(in *manifest.Install, builtIn *flag.FlagSet, notes io.Writer) {
	if o == nil {
		return
	}
	in.Args = o.given
	o.visit(func(f *flag.Flag) { in.OwnFlags = append(in.OwnFlags, f.Name) })
	builtIn.VisitAll(func(f *flag.Flag) {
		if isGiven(o.set, f.Name) && !isGiven(builtIn, f.Name) {
			fmt.Fprintf(notes, "note: --%s is the program's own flag; that of manifests is --%s\n", f.Name, o.nameOfBuiltIn(f.Name))
		}
	})
}

func (o *OwnFlags) describe(w io.Writer, heading string) {
	if o != nil {
		fmt.Fprintf(w, "\n%s:\n", heading)
		o.visit(func(f *flag.Flag) { describeFlag(w, f.Name, f) })
	}
}
