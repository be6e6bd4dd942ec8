// Berth is a placement service that puts workloads next to their data.
package main

import "github.com/berth/berth/cmd/berth/app"

func main() { app.Main(app.Plugins{}) }
