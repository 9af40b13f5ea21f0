package admission

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/text/patch"
)

// maxSifted bounds the bytes that the sieves of one object may decode.
const maxSifted = 16 << 20

// A sieve finds the faults inside an object whose type decodes itself, such as a spec
// with an UnmarshalJSON method. It builds a draft from each member that the type takes.
type sieve struct {
	draft  *patch.Document
	decode func([]byte) error
	sifted *int
	faults []fault
}

// faultsIn blames the whole value where its members cannot be told apart.
func (s *salvage) faultsIn(text []byte, whole fault, decode func([]byte) error) []fault {
	sent, _ := patch.Parse(text)
	draft, _ := patch.Parse("{}")
	if sent.Kind() != patch.Object || decode(draft.JSON()) != nil {
		return []fault{whole}
	}
	sieve := sieve{draft: draft, decode: decode, sifted: &s.sifted}
	if !sieve.sift(sent, draft, whole.pointer) || len(sieve.faults) == 0 {
		return []fault{whole}
	}
	return sieve.faults
}

// sift copies members into a part of the draft. It reports false if it had to stop.
func (s *sieve) sift(from, into *patch.Document, at jsontext.Pointer) bool {
	// A member gets a second chance, since it may need one that comes after it.
	var refused []string
	for name, member := range from.Members() {
		if *s.sifted > maxSifted {
			return false
		}
		if s.add(into, name, member) != nil {
			refused = append(refused, name)
		}
	}
	for _, name := range refused {
		if *s.sifted > maxSifted {
			return false
		}
		member := from.Get(name)
		switch err := s.add(into, name, member); {
		case err == nil:
		case errors.Is(err, errOutOfTime):
			s.faults = append(s.faults, fault{pointer: at.AppendToken(name), cause: err, cutShort: true})
			return true
		case member.Kind() == patch.Object && s.add(into, name, struct{}{}) == nil:
			if !s.sift(member, into.Get(name), at.AppendToken(name)) {
				return false
			}
		case len(s.faults) < maxFaults:
			s.faults = append(s.faults, fault{pointer: at.AppendToken(name), cause: err})
		}
	}
	return true
}

// add keeps the member only if the draft still decodes.
func (s *sieve) add(into *patch.Document, name string, value any) error {
	if err := into.Set(value, name); err != nil {
		return err
	}
	text := s.draft.JSON()
	*s.sifted += len(text)
	err := s.decode(text)
	if err != nil {
		into.Remove(name)
	}
	return err
}
