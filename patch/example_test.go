package patch_test

import (
	"fmt"
	"log"

	"github.com/usher/usher/patch"
)

func ExampleDocument() {
	pod, err := patch.Parse(`{"metadata":{"name":"web"},"spec":{"containers":[{"name":"app"}]}}`)
	if err != nil {
		log.Fatal(err)
	}
	name := pod.Get("metadata", "name").Text()
	if err := pod.Set(name, "metadata", "labels", "example.com/app"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(pod.Patch()))
	// Output: [{"op":"add","path":"/metadata/labels","value":{"example.com/app":"web"}}]
}

func ExampleDocument_RemoveFunc() {
	spec, err := patch.Parse(`{"ports":[80,8080,443],"old":{"a":1,"b":2}}`)
	if err != nil {
		log.Fatal(err)
	}
	before := spec.Clone()
	spec.Get("ports").RemoveFunc(func(port *patch.Document) bool { return port.Text() == "8080" })
	for name, value := range spec.Get("old").Members() {
		if err := spec.Append(value, "new", name); err != nil {
			log.Fatal(err)
		}
	}
	spec.Remove("old")
	fmt.Println(string(spec.JSON()), spec.Equal(before), spec.Get("old").Kind())
	// Output: {"ports":[80,443],"new":{"a":[1],"b":[2]}} false absent
}
