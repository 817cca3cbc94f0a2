// Command generate compiles the in-process runtime into runtime.json. Run it through go generate.
package main

import (
	"encoding/json"
	"log"
	"os"

	"hoist/translate/rtlink"
)

func main() {
	object, err := rtlink.Extract("../../rt")
	if err != nil {
		log.Fatal(err)
	}
	text, err := json.Marshal(object)
	if err == nil {
		err = os.WriteFile("runtime.json", append(text, '\n'), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}
