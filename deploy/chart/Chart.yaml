apiVersion: v2
name: driftlog
description: A flight recorder and autopilot for Kubernetes and OpenShift control planes
type: application
version: 0.1.2
appVersion: 0.1.2
