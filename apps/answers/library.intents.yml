nlu:
  - intent: opening_hours
    answer: We are open from nine to six on weekdays, and from ten to four on Saturdays.
    examples: |
      - when are you open
      - what are your hours
      - what time do you close today
      - are you open on Sunday
      - how late can I come in
      - when does the library open in the morning

  - intent: location
    answer: We are at 12 Example Street, with free parking behind the building.
    examples: |
      - where are you
      - what is your address
      - how do I get to the library
      - I need directions
      - is there anywhere to park

  - intent: library_card
    answer: A card is free. Bring a photo ID and proof of your address to the front desk.
    examples: |
      - how do I get a card
      - I want to join the library
      - what do I need to become a member
      - does membership cost anything
      - I lost my library card

  - intent: renewals
    answer: A loan lasts three weeks. You can renew it twice, online or at the desk.
    examples: |
      - can I renew a book
      - how long can I keep a book
      - I need more time with my books
      - how do I extend my loan
      - how many times can I renew

  - intent: fines
    answer: A late item costs ten cents a day, up to five dollars.
    examples: |
      - how much are the late fees
      - my book is overdue
      - what happens if I return something late
      - do I have to pay a fine
      - I missed the due date

  - intent: returns
    answer: Use the drop box beside the main door, at any hour.
    examples: |
      - where do I return books
      - can I bring books back when you are closed
      - is there a drop box
      - I want to give back what I borrowed
      - how do I return a DVD

  - intent: computers
    answer: Computers and wi-fi are free. Printing costs fifteen cents a page.
    examples: |
      - do you have computers I can use
      - is there wifi
      - can I print something
      - how much does a photocopy cost
      - I need to use the internet
