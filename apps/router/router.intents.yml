nlu:
  - intent: billing
    examples: |
      - I want to pay my bill
      - I have a question about my bill
      - why is my bill so high this month
      - how much do I owe
      - I was charged twice
      - there is a charge I don't recognize
      - what is my account balance
      - when is my payment due
      - I need to update my credit card
      - I'd like a refund
      - can you send me a copy of my invoice
      - make a payment

  - intent: report_fault
    examples: |
      - my [internet](service) is down
      - the [wifi](service) keeps dropping
      - my [broadband](service) is very slow
      - I can't get any channels on my [TV](service)
      - the [television](service) picture keeps freezing
      - there is no dial tone on my [phone](service)
      - my [landline](service) has stopped working
      - I have a problem with my [phone](service)
      - is there an outage in my area
      - something is broken
      - nothing is working
      - I need a technician
      - technical support
      - repairs

  - intent: new_service
    examples: |
      - I want to sign up
      - I'd like to become a customer
      - what plans do you offer
      - can I upgrade to a faster plan
      - I want to add [television](service) to my package
      - how much does [internet](service) cost
      - I'd like to order a second [phone](service) line
      - do you have any special offers
      - open a new account
      - sales

  - intent: moving_home
    examples: |
      - I'm moving house
      - we are moving next month
      - I need to change my address
      - can I take my [internet](service) to my new apartment
      - transfer my service to another address
      - I just moved
      - we're relocating to another city

  - intent: cancel_service
    examples: |
      - I want to cancel
      - close my account
      - please cancel my [television](service)
      - I don't need the [phone](service) any more
      - I'm switching to another provider
      - how do I end my contract
      - disconnect my [internet](service)
      - stop my subscription

  - intent: operator
    examples: |
      - let me talk to a person
      - I want to speak to a human
      - agent
      - representative
      - customer service
      - can I speak with someone
      - get me a manager

  - intent: out_of_scope
    examples: |
      - what's the weather like
      - I'd like to order a pizza
      - book me a flight
      - hello
      - hang on a second
      - I don't know

  - synonym: internet
    examples: |
      - wifi
      - wi-fi
      - broadband

  - synonym: phone
    examples: |
      - landline
      - telephone

  - synonym: television
    examples: |
      - TV
      - cable
