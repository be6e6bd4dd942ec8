// Package novaobject reads and writes Nova's versioned objects, as its messages and databases hold them.
package novaobject

// Object is a versioned object whose fields are a T.
type Object[T any] struct {
	Name      string   `json:"nova_object.name"`
	Namespace string   `json:"nova_object.namespace"`
	Version   string   `json:"nova_object.version"`
	Data      T        `json:"nova_object.data"`
	Changes   []string `json:"nova_object.changes,omitempty"`
}
