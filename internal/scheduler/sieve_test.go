package scheduler

// The tests have small clouds, on which every shortcut must run too.
func init() { manyHosts = 150 }
