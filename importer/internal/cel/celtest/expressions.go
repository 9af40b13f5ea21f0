package celtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field is a way from a variable of one type to a value of another. Its steps are parted by spaces.
type field struct{ from, steps, to string }

func fields() []field {
	return []field{
		{"pod", "metadata name", "text"}, {"pod", "metadata labels app", "text"}, {"pod", "metadata labels x.io/web", "text"},
		{"pod", "metadata annotations note", "text"}, {"pod", "metadata annotations web", "text"}, {"pod", "spec hostname", "text"},
		{"pod", "metadata labels", "map"}, {"pod", "metadata annotations", "map"}, {"pod", "spec nodeSelector", "map"},
		{"pod", "spec hostPID", "bool"}, {"pod", "spec securityContext runAsNonRoot", "bool"}, {"pod", "spec securityContext runAsUser", "int"},
		{"pod", "spec securityContext supplementalGroups", "[]int"}, {"pod", "spec volumes", "[]volume"},
		{"pod", "spec containers", "[]container"}, {"pod", "spec initContainers", "[]container"}, {"pod", "spec ephemeralContainers", "[]container"},
		{"container", "name", "text"}, {"container", "image", "text"}, {"container", "args", "[]text"}, {"container", "env", "[]variable"},
		{"container", "securityContext runAsNonRoot", "bool"}, {"container", "securityContext runAsUser", "int"},
		{"container", "securityContext capabilities drop", "[]text"}, {"container", "ports", "[]port"}, {"container", "volumeMounts", "[]mount"},
		{"container", "resources requests memory", "quantity"}, {"container", "resources limits memory", "quantity"}, {"container", "resources limits cpu", "quantity"},
		{"variable", "name", "text"}, {"variable", "value", "text"}, {"port", "containerPort", "int"}, {"port", "name", "text"},
		{"mount", "name", "text"}, {"mount", "readOnly", "bool"},
		{"volume", "name", "text"}, {"volume", "hostPath path", "text"}, {"volume", "emptyDir sizeLimit", "quantity"},
	}
}

// A name is a variable. For a map's key, value is the expression of its member.
type name struct{ text, kind, value string }

type scope struct {
	Generator
	names []name
	depth int
}

// Expression is a condition on a Pod.
func (g Generator) Expression() string {
	names := []name{{text: "object", kind: "pod"}}
	if g.IntN(5) == 0 {
		names = append(names, name{text: "oldObject", kind: "pod"})
	}
	return scope{g, names, 1 + g.IntN(3)}.condition()
}

func (s scope) deeper() scope {
	s.depth--
	return s
}

func (s scope) constant(kind string) string {
	switch kind {
	case "text":
		return strconv.Quote(s.Text())
	case "int":
		return pick(s.Generator, "0", "1", "2", "12", "80", "1000")
	case "bool":
		return strconv.FormatBool(s.coin())
	case "quantity":
		return strconv.Quote(pick(s.Generator, "0", "1", "500m", "1Gi", "1073741824"))
	case "map":
		return pick(s.Generator, "{}", "{}", `{"app": "web"}`)
	case "[]text", "[]int":
		return "[" + pick(s.Generator, "", s.constant(kind[2:]), s.constant(kind[2:])+", "+s.constant(kind[2:])) + "]"
	}
	return "[]"
}

// reach picks a field of a kind, or a variable itself. It prefers the innermost variable.
func (s scope) reach(kind string) (from string, steps []string) {
	for _, n := range slices.Backward(s.names) {
		var ways [][]string
		for _, f := range fields() {
			if f.from == n.kind && f.to == kind {
				ways = append(ways, strings.Fields(f.steps))
			}
		}
		switch skip := s.IntN(4) == 0 && n.text != "object"; {
		case skip:
		case n.kind == kind && n.value != "" && s.coin():
			return n.value, nil
		case n.kind == kind:
			return n.text, nil
		case ways != nil:
			return n.text, pick(s.Generator, ways...)
		}
	}
	return s.constant(kind), nil
}

// path spells the steps, of which those from one on may be optional.
func (s scope) path(from string, steps []string, optional int) string {
	for i, step := range steps {
		mark := ""
		if i == optional || i > optional && s.coin() {
			mark = "?"
		}
		if strings.Contains(step, "/") || s.IntN(8) == 0 {
			from += "[" + mark + strconv.Quote(step) + "]"
		} else {
			from += "." + mark + step
		}
	}
	return from
}

func (s scope) value(kind string) string {
	from, steps := s.reach(kind)
	switch n := s.IntN(12); {
	case n == 0 && s.depth > 0:
		return fmt.Sprintf("(%s ? %s : %s)", s.deeper().condition(), s.deeper().value(kind), s.constant(kind))
	case n <= 3 && kind == "[]container", n == 1 && strings.HasPrefix(kind, "[]"):
		return fmt.Sprintf("(%s + %s)", s.path(from, steps, len(steps)), s.value(kind))
	case n == 4 && strings.HasPrefix(kind, "[]") && s.depth > 0:
		return s.loop("filter", kind, scope.condition)
	case n == 5 && kind == "[]text" && s.depth > 0:
		return s.loop("map", s.anyList(), func(inner scope) string { return inner.value("text") })
	case n > 5 && steps != nil:
		return s.path(from, steps, s.IntN(len(steps))) + ".orValue(" + s.constant(kind) + ")"
	}
	return s.path(from, steps, len(steps))
}

func (s scope) anyList() string {
	kinds := []string{"map"}
	for _, f := range fields() {
		if strings.HasPrefix(f.to, "[]") && slices.ContainsFunc(s.names, func(n name) bool { return n.kind == f.from }) {
			kinds = append(kinds, f.to)
		}
	}
	return pick(s.Generator, kinds...)
}

func (s scope) loop(macro, kind string, body func(scope) string) string {
	over, item := s.deeper().value(kind), name{text: "x" + strconv.Itoa(len(s.names)), kind: strings.TrimPrefix(kind, "[]")}
	if kind == "map" {
		item.kind, item.value = "text", over+"["+item.text+"]"
	}
	inner := s.deeper()
	inner.names = append(slices.Clip(s.names), item)
	return fmt.Sprintf("%s.%s(%s, %s)", over, macro, item.text, body(inner))
}

func (s scope) either(kind string) string {
	if s.IntN(4) == 0 {
		return s.value(kind)
	}
	return s.constant(kind)
}

func (s scope) condition() string {
	if s.depth <= 0 {
		return s.test()
	}
	a, b := s.deeper().condition, s.deeper().condition
	switch s.IntN(10) {
	case 0:
		return "!(" + a() + ")"
	case 1, 2:
		return "(" + a() + " && " + b() + ")"
	case 3, 4:
		return "(" + a() + " || " + b() + ")"
	case 5:
		return "(" + s.test() + " ? " + a() + " : " + b() + ")"
	}
	return s.loop(pick(s.Generator, "all", "all", "exists", "exists", "exists_one"), s.anyList(), scope.condition)
}

func (s scope) test() string {
	g := s.Generator
	equals, order := pick(g, " == ", " != "), pick(g, " < ", " <= ", " > ", " >= ", " == ", " != ")
	kind := pick(g, "text", "text", "int", "bool", "quantity", "map", s.anyList())
	text := func() string {
		return s.value("text") + pick(g, "", "", "", "", "", ".lowerAscii()", `.split("/")[1]`, `.split(":")[0]`)
	}
	return "(" + pick(g,
		func() string {
			from, steps := s.reach(kind)
			if n := len(steps); n > 0 && !strings.Contains(steps[n-1], "/") {
				return pick(g, "has("+s.path(from, steps[:n-1], s.IntN(n))+"."+steps[n-1]+")", s.path(from, steps, s.IntN(n))+".hasValue()")
			}
			return s.value("bool")
		},
		func() string { return s.value(kind) + equals + s.either(kind) },
		func() string { return text() + equals + s.either("text") },
		func() string {
			return "dyn(" + s.value(pick(g, "text", "int", "bool")) + ")" + equals + pick(g, "1", `"1"`, "true", `"true"`, "null")
		},
		func() string { return s.value("int") + order + s.either("int") },
		func() string { return "int(" + s.value("text") + ")" + order + s.constant("int") },
		func() string {
			return "size(" + s.value(pick(g, "text", s.anyList())) + ")" + order + strconv.Itoa(s.IntN(4))
		},
		func() string {
			return text() + pick(g, ".startsWith(", ".endsWith(", ".contains(") + s.either("text") + ")"
		},
		func() string {
			return s.value("text") + ".matches(" + strconv.Quote(pick(g, "web", "^web$", "^db", "b$", "^w.*b$", "b.d", `^\d+$`, "^a|db$", "(?i)^WEB", "(?m)^db$", "")) + ")"
		},
		func() string { return s.either("text") + " in " + s.value(pick(g, "[]text", "map")) },
		func() string { return s.value("text") + " in " + s.constant("[]text") },
		func() string {
			return s.either("text") + " in " + s.value("text") + pick(g, `.split("/")`, `.split(", ")`)
		},
		func() string {
			return s.value("[]text") + "[" + strconv.Itoa(s.IntN(2)) + "]" + equals + s.constant("text")
		},
		func() string {
			return "quantity(" + s.value(pick(g, "quantity", "quantity", "text")) + ").compareTo(quantity(" + s.either("quantity") + "))" + order + "0"
		},
	)() + ")"
}
