# Daz and Poser.
format_version: 1
roles:
  left_hip: lThigh
  left_knee: lShin
  left_ankle: lFoot
  left_toe: lFoot end
  left_shoulder: lShldr
  left_elbow: lForeArm
  left_hand: lHand
  right_hip: rThigh
  right_knee: rShin
  right_ankle: rFoot
  right_toe: rFoot end
  right_shoulder: rShldr
  right_elbow: rForeArm
  right_hand: rHand
