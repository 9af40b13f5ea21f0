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

func ExampleDiff() {
	operations, err := patch.Diff(
		[]byte(`{"containers":[{"name":"app","image":"app:1"}]}`),
		[]byte(`{"containers":[{"name":"proxy"},{"name":"app","image":"app:2"}]}`),
		"name",
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(operations))
	// Output: [{"op":"add","path":"/containers/0","value":{"name":"proxy"}},{"op":"replace","path":"/containers/1/image","value":"app:2"}]
}
