policy: {hidden: [512, 256]}
model: {hidden: [512, 512]}
