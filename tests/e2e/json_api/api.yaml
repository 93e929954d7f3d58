# The document of the mock in server.rs.
openapi: 3.0.3
info: { title: Workshop, version: "1" }
servers: [{ url: /v1 }]
paths:
  /things:
    get:
      responses:
        "200": { description: A page, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Thing" } } } } }
    post:
      requestBody: { $ref: "#/components/requestBodies/Thing" }
      responses:
        "201": { $ref: "#/components/responses/Thing" }
  /things/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      responses:
        "200": { $ref: "#/components/responses/Thing" }
    patch:
      requestBody: { $ref: "#/components/requestBodies/Thing" }
      responses:
        "200": { $ref: "#/components/responses/Thing" }
    delete:
      responses:
        "204": { description: Deleted }

  /clusters:
    get:
      responses:
        "200": { $ref: "#/components/responses/Plains" }
    post:
      requestBody: { $ref: "#/components/requestBodies/Plain" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
  /clusters/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      responses:
        "200": { $ref: "#/components/responses/Plain" }
    patch:
      requestBody: { $ref: "#/components/requestBodies/Plain" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
    delete:
      responses:
        "202": { $ref: "#/components/responses/Accepted" }

  /notes:
    get:
      responses:
        "200": { $ref: "#/components/responses/Plains" }
    post:
      requestBody: { $ref: "#/components/requestBodies/Plain" }
      responses:
        "201": { $ref: "#/components/responses/Plain" }
  /notes/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      responses:
        "200":
          description: The note
          headers: { ETag: { schema: { type: string } } }
          content: { application/json: { schema: { $ref: "#/components/schemas/Plain" } } }
    put:
      parameters: [{ $ref: "#/components/parameters/ifMatch" }]
      requestBody: { $ref: "#/components/requestBodies/Plain" }
      responses:
        "200": { $ref: "#/components/responses/Plain" }
        "412": { description: The note has changed }
    delete:
      parameters: [{ $ref: "#/components/parameters/ifMatch" }]
      responses:
        "204": { description: Deleted }

  /plans:
    get:
      responses:
        "200": { $ref: "#/components/responses/Plains" }
    post:
      requestBody: { $ref: "#/components/requestBodies/Form" }
      responses:
        "201": { $ref: "#/components/responses/Plain" }
  /plans/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      responses:
        "200": { $ref: "#/components/responses/Plain" }
    patch:
      requestBody: { $ref: "#/components/requestBodies/Form" }
      responses:
        "200": { $ref: "#/components/responses/Plain" }
    delete:
      responses:
        "204": { description: Deleted }

  /settings:
    get:
      responses:
        "200": { description: The settings, content: &settings { application/json: { schema: { $ref: "#/components/schemas/Settings" } } } }
    patch:
      requestBody: { content: *settings }
      responses:
        "200": { description: The settings, content: *settings }

  /teams/{team}/members/{user}:
    parameters:
      - { name: team, in: path, required: true, schema: { type: string } }
      - { name: user, in: path, required: true, schema: { type: string } }
    get:
      responses:
        "204": { description: A member }
    put:
      responses:
        "204": { description: Added }
    delete:
      responses:
        "204": { description: Removed }

  /firewall:
    get:
      responses:
        "200": { description: The firewall, content: &firewall { application/json: { schema: { $ref: "#/components/schemas/Firewall" } } } }
    put:
      requestBody: { content: *firewall }
      responses:
        "200": { description: The firewall, content: *firewall }

components:
  parameters:
    id: { name: id, in: path, required: true, schema: { type: integer } }
    ifMatch: { name: If-Match, in: header, required: true, schema: { type: string } }
  requestBodies:
    Thing: { content: { application/json: { schema: { $ref: "#/components/schemas/NewThing" } } } }
    Plain: { content: { application/json: { schema: { $ref: "#/components/schemas/Plain" } } } }
    Form: { content: { application/x-www-form-urlencoded: { schema: { $ref: "#/components/schemas/Plain" } } } }
  responses:
    Thing: { description: The thing, content: { application/json: { schema: { $ref: "#/components/schemas/Thing" } } } }
    Plain: { description: The object, content: { application/json: { schema: { $ref: "#/components/schemas/Plain" } } } }
    Plains: { description: A page, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Plain" } } } } }
    Accepted: { description: A job has started, headers: { Location: { schema: { type: string } } } }
  schemas:
    NewThing:
      type: object
      required: [name]
      properties:
        name: { type: string }
        size: { type: integer }
        owner: { type: string }
        tags: { type: array, uniqueItems: true, items: { type: string } }
        password: { type: string, format: password }
    Thing:
      type: object
      properties:
        id: { type: integer }
        name: { type: string }
        size: { type: integer }
        owner: { type: object, properties: { id: { type: integer }, login: { type: string } } }
        tags: { type: array, uniqueItems: true, items: { type: string } }
    Plain:
      type: object
      required: [name]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string }
        size: { type: integer }
        text: { type: string }
        tags: { type: array, items: { type: string } }
        labels: { type: object, additionalProperties: { type: string } }
        password: { type: string, format: password, writeOnly: true }
    Settings:
      type: object
      properties:
        theme: { type: string }
        motto: { type: string }
    Firewall:
      type: object
      properties:
        text: { type: string }
        rules:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: { type: string }
              port: { type: integer }
